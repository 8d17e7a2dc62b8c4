package tiled_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/zonemesh/zonemesh/mesh/tiled"
)

func TestSettingOneMemberLeavesTheOthersAsTheOwnersClassHasThem(t *testing.T) {
	const wounded = `<properties><property name="stats" type="class" propertytype="Stats"><properties><property name="hp" type="int" value="3"/></properties></property></properties>`
	folder := files{
		"p": `{"propertyTypes":[
			{"name":"Stats","type":"class","members":[{"name":"hp","type":"int","value":1},{"name":"speed","type":"int","value":1}]},
			{"name":"Orc","type":"class","useAs":["object","tile"],"members":[{"name":"stats","type":"class","propertyType":"Stats","value":{"speed":5}}]}]}`,
		"orc.tx": `<template><object type="Orc">` + wounded + `</object></template>`,
		"m": `<map width="4" height="4" tilewidth="16" tileheight="16"><tileset firstgid="1"><tile id="0" type="Orc">` + wounded + `</tile></tileset><objectgroup>
			<object name="own" type="Orc">` + wounded + `</object><object name="template" template="orc.tx"/><object name="tile" gid="1"/></objectgroup></map>`,
	}
	for _, o := range folder.mustLoad(t, "m", tiled.Options{Project: "p"}).Objects {
		if o.Properties.Int("stats.hp") != 3 || o.Properties.Int("stats.speed") != 5 {
			t.Errorf("%s has %v", o.Name, o.Properties)
		}
	}
	_, err := files{"m": square(), "p.tiled-session": "{}"}.load("m", tiled.Options{Project: "p.tiled-session"})
	expectError(t, err, "session")
}

func TestAListAndATextReplaceEachOther(t *testing.T) {
	const text = `<properties><property name="OnPressed" value="%s,Open"/></properties>`
	const list = `<properties><property name="OnPressed" type="list"><item value="%s,Open"/></property></properties>`
	for _, forms := range [][2]string{{text, list}, {list, text}} {
		folder := files{
			"set.tsx": `<tileset><tile id="0" type="button">` + fmt.Sprintf(forms[0], "b") + `</tile></tileset>`,
			"t.tx":    `<template><tileset firstgid="1" source="set.tsx"/><object gid="1">` + fmt.Sprintf(forms[1], "a") + `</object></template>`,
			"m":       square(`<object name="a" type="door"/><object name="b" type="door"/><object name="switch" template="t.tx"/>`),
		}
		got := folder.mustLoad(t, "m", tiled.Options{}).World.Entity("switch").Connections
		if len(got) != 1 || got[0].Target != "a" {
			t.Errorf("the button has %v", got)
		}
	}
}

func TestInheritingALongTextIsCharged(t *testing.T) {
	_, err := files{
		"t.tx": `<template><object type="button"><properties><property name="OnPressed">` + strings.Repeat("\n", 1<<16) + `</property></properties></object></template>`,
		"m":    square(strings.Repeat(`<object template="t.tx"/>`, 130)),
	}.load("m", tiled.Options{})
	expectError(t, err, "over 262144")
}
